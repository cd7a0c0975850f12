//! `inspect`, `sbom` and `scan`.
