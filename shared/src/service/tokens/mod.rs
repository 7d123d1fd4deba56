//! Signing and checking the JWTs that name a caller and their roles.

mod claims;
mod key_set;

use std::sync::Arc;

use anyhow::ensure;
use axum::http::{HeaderMap, header};
pub use claims::{Claims, Role};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use key_set::KeySet;

use super::http::Problem;
use crate::wire::Timestamp;

const MIN_SECRET_BYTES: usize = 32;

/// How far ahead of this machine an issuer's clock may be. Expiry gets no leeway.
const NOT_BEFORE_LEEWAY_SECONDS: u64 = 60;

#[derive(Clone, Default, clap::Args)]
pub struct TokenOptions {
    /// Key for HS256 tokens, 32 bytes or more. Prefer the variable: other users can see a command line
    #[arg(long, env = "OUTCRY_JWT_SECRET", hide_env_values = true, value_name = "SECRET")]
    pub jwt_secret: Option<String>,

    /// Address of an identity provider's public keys, for RS256, PS256, ES256, EdDSA and their kin
    #[arg(long, env = "OUTCRY_JWKS_URL", value_name = "URL", requires_all = ["jwt_issuer", "jwt_audience"])]
    pub jwks_url: Option<url::Url>,

    /// The `iss` that every token must have
    #[arg(long, env = "OUTCRY_JWT_ISSUER", value_name = "ISSUER")]
    pub jwt_issuer: Option<String>,

    /// The `aud` that every token must have
    #[arg(long, env = "OUTCRY_JWT_AUDIENCE", value_name = "AUDIENCE")]
    pub jwt_audience: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    #[error("the token has expired")]
    Expired,
    #[error("{0}")]
    Invalid(String),
    /// Not the caller's fault: worth trying again.
    #[error("the identity provider's keys cannot be fetched")]
    KeysUnavailable,
}

impl From<TokenError> for Problem {
    fn from(error: TokenError) -> Self {
        match error {
            TokenError::KeysUnavailable => Self::overloaded(error.to_string(), 5),
            _ => Self::unauthenticated(error.to_string()),
        }
    }
}

impl From<jsonwebtoken::errors::Error> for TokenError {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        Self::Invalid(match error.kind() {
            ErrorKind::InvalidSignature => "the token's signature does not match this server's key".to_owned(),
            ErrorKind::InvalidAlgorithm => "the token's algorithm does not suit its key".to_owned(),
            ErrorKind::InvalidIssuer => "the token is from another issuer".to_owned(),
            ErrorKind::InvalidAudience => "the token is for another audience".to_owned(),
            ErrorKind::ImmatureSignature => "the token is not valid yet".to_owned(),
            ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}`"),
            _ => "the token is not a well-formed, signed JWT".to_owned(),
        })
    }
}

impl TokenOptions {
    /// Options that sign and check with `secret` alone.
    pub fn with_secret(secret: &str) -> Self {
        Self { jwt_secret: Some(secret.to_owned()), ..Self::default() }
    }

    fn secret(&self) -> anyhow::Result<Option<&[u8]>> {
        let Some(secret) = &self.jwt_secret else { return Ok(None) };
        let length = secret.len();
        ensure!(
            length >= MIN_SECRET_BYTES,
            "OUTCRY_JWT_SECRET has {length} bytes; it needs {MIN_SECRET_BYTES} or more"
        );
        Ok(Some(secret.as_bytes()))
    }

    /// Signs an HS256 token that a server with these options accepts.
    pub fn sign(&self, claims: &Claims) -> anyhow::Result<String> {
        let Some(secret) = self.secret()? else { anyhow::bail!("set OUTCRY_JWT_SECRET to sign a token") };
        let payload = claims.to_payload(self.jwt_issuer.as_deref(), self.jwt_audience.as_deref())?;
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), &payload, &EncodingKey::from_secret(secret)?)?)
    }

    /// `None` if no key is set.
    pub fn verifier(&self) -> anyhow::Result<Option<Verifier>> {
        let secret = self.secret()?.map(DecodingKey::from_secret).transpose()?;
        let key_set = self.jwks_url.clone().map(KeySet::new).transpose()?;
        let mut rules = Validation::new(Algorithm::HS256);
        rules.required_spec_claims.clear();
        rules.validate_exp = false;
        rules.validate_nbf = true;
        rules.leeway = NOT_BEFORE_LEEWAY_SECONDS;
        rules.validate_aud = self.jwt_audience.is_some();
        if let Some(issuer) = &self.jwt_issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".to_owned());
        }
        if let Some(audience) = &self.jwt_audience {
            rules.set_audience(&[audience]);
            rules.required_spec_claims.insert("aud".to_owned());
        }
        Ok((secret.is_some() || key_set.is_some()).then(|| Verifier(Arc::new(Keys { secret, key_set, rules }))))
    }
}

/// Checks tokens. Cheap to clone.
#[derive(Clone)]
pub struct Verifier(Arc<Keys>);

struct Keys {
    secret: Option<DecodingKey>,
    key_set: Option<Arc<KeySet>>,
    rules: Validation,
}

impl Verifier {
    pub async fn verify(&self, token: &str) -> Result<Claims, TokenError> {
        self.check(token, true).await
    }

    /// A request's claims, if they can be checked without waiting for the identity provider.
    pub async fn verify_with_held_keys(&self, headers: &HeaderMap) -> Option<Claims> {
        self.check(bearer(headers)?, false).await.ok()
    }

    async fn check(&self, token: &str, may_fetch: bool) -> Result<Claims, TokenError> {
        let Keys { secret, key_set, rules } = &*self.0;
        let header = jsonwebtoken::decode_header(token)?;
        let decoded = match (header.alg, secret, key_set) {
            (Algorithm::HS256, Some(secret), _) => jsonwebtoken::decode(token, secret, rules),
            // A public key must never be used as an HMAC secret.
            (Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512, ..) | (_, _, None) => {
                return Err(TokenError::Invalid(format!("this server has no key for {:?} tokens", header.alg)));
            }
            (algorithm, _, Some(key_set)) => {
                let key = key_set.key(header.kid.as_deref(), may_fetch).await?;
                let mut rules = rules.clone();
                rules.algorithms = vec![algorithm];
                jsonwebtoken::decode(token, &key, &rules)
            }
        };
        Claims::from_payload(decoded?.claims, Timestamp::now())
    }

    /// Checks a request's `Authorization: Bearer` header.
    pub async fn verify_request(&self, headers: &HeaderMap) -> Result<Claims, TokenError> {
        let missing = || TokenError::Invalid("send a token as `Authorization: Bearer <token>`".to_owned());
        self.verify(bearer(headers).ok_or_else(missing)?).await
    }
}

/// The token in a request's `Authorization` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
