//! Who is asking, and what that lets them touch.

use std::sync::Arc;

use outcry_shared::service::tokens::{Claims, Role};

use super::refusal::Refusal;

/// A token's `sub`: the site's own name for a person.
pub type Subject = Arc<str>;

pub fn require(caller: &Claims, role: Role) -> Result<(), Refusal> {
    if caller.has(role) {
        return Ok(());
    }
    Err(Refusal::Forbidden(match role {
        Role::Buyer => "this needs a token with the `buyer` role",
        Role::Seller => "this needs a token with the `seller` role",
        Role::Admin => "this needs a token with the `admin` role",
    }))
}

/// Whether the caller may bid on, or buy, something of this seller's.
pub fn may_buy(caller: &Claims, seller: &str, blocked: bool) -> Result<(), Refusal> {
    require(caller, Role::Buyer)?;
    if blocked {
        Err(Refusal::BLOCKED)
    } else if *caller.subject == *seller {
        Err(Refusal::Forbidden("a seller cannot bid on or buy their own goods"))
    } else {
        Ok(())
    }
}

/// An admin, who may touch everything, or a seller, who may touch only their own.
#[derive(Clone)]
pub struct Staff {
    pub subject: Subject,
    is_admin: bool,
}

impl Staff {
    pub fn new(caller: &Claims) -> Result<Self, Refusal> {
        let is_admin = caller.has(Role::Admin);
        if is_admin || caller.has(Role::Seller) {
            Ok(Self { subject: caller.subject.clone(), is_admin })
        } else {
            Err(Refusal::Forbidden("this needs a token with the `seller` or `admin` role"))
        }
    }

    pub fn is_admin(&self) -> bool {
        self.is_admin
    }

    /// The one seller whose goods they may touch; `None` for an admin.
    pub fn only_seller(&self) -> Option<Subject> {
        (!self.is_admin).then(|| self.subject.clone())
    }

    pub fn may_touch(&self, seller: &str) -> Result<(), Refusal> {
        if self.is_admin || *self.subject == *seller {
            Ok(())
        } else {
            Err(Refusal::Forbidden("this belongs to another seller"))
        }
    }
}
