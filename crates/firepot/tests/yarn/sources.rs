//! Inputs from other file systems and servers, and a store on S3.
