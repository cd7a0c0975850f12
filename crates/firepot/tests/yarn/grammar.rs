//! spark-submit's command line and files, against its own parser.
