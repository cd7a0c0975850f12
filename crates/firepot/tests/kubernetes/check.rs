//! `firepot check` on images, roles and quotas.
