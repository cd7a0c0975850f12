//! Inputs from other file systems and servers, and a store on S3.

mod inputs;
mod s3_store;
