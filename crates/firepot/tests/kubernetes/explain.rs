//! `firepot explain` on pods.
