//! `firepot explain`, and the same after a failed run.
