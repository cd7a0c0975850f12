//! A standalone master, in both deploy modes.
