//! Outcry's browser client and pages, embedded for serving.
