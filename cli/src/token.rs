//! `outcry token`.

use std::time::Duration;

use outcry_shared::service::tokens::{Claims, Role, TokenOptions};

use crate::data_dir::DataDir;

#[derive(clap::Args)]
#[command(after_help = "With no OUTCRY_JWT_SECRET, the token is signed with the key of `outcry dev`.")]
pub struct Options {
    /// Who the token is for: your own id for that person
    #[arg(long, value_name = "TEXT")]
    subject: String,
    /// What they may do (repeatable)
    #[arg(long, value_enum, value_delimiter = ',', default_value = "buyer", ignore_case = true)]
    role: Vec<Role>,
    /// How long the token lasts
    #[arg(long, default_value_t = 86_400, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    lifetime_seconds: u64,
    #[command(flatten)]
    tokens: TokenOptions,
    #[command(flatten)]
    data_dir: DataDir,
}

impl Options {
    pub fn sign(mut self) -> anyhow::Result<String> {
        if self.tokens.jwt_secret.is_none() {
            self.tokens.jwt_secret = Some(self.data_dir.existing_secret()?);
        }
        self.tokens.sign(&Claims::new(&self.subject, &self.role, Duration::from_secs(self.lifetime_seconds)))
    }
}
