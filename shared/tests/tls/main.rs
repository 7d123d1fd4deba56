//! The record layer against rustls as a client, and the certificate's files. The gateway's tests add OpenSSL.

mod certificate;
mod clients;
mod handshake;
mod records;
mod script;
mod wiping;
