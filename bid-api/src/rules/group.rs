//! Who may list in a group.

use outcry_shared::wire::Id;
use serde::Serialize;

use super::{
    caller::{Staff, Subject},
    refusal::Refusal,
};

const MAX_SELLERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Group {
    pub id: Id,
    /// Whoever first listed in it or created it.
    #[schema(value_type = String)]
    pub owner: Subject,
    /// Who else may list in it.
    #[schema(value_type = Vec<String>)]
    pub sellers: Vec<Subject>,
}

/// What is absent stays as it is.
pub struct GroupEdit {
    pub owner: Option<Subject>,
    pub sellers: Option<Vec<Subject>>,
}

impl Group {
    /// Whether `staff` may put a lot into it.
    pub fn admits(&self, staff: &Staff) -> Result<(), Refusal> {
        if staff.may_touch(&self.owner).is_ok() || self.sellers.contains(&staff.subject) {
            Ok(())
        } else {
            Err(Refusal::NotInGroup(self.id.clone()))
        }
    }

    pub fn edit(&mut self, staff: &Staff, GroupEdit { owner, sellers }: GroupEdit) -> Result<(), Refusal> {
        staff.may_touch(&self.owner)?;
        if let Some(owner) = owner.filter(|owner| *owner != self.owner) {
            if !staff.is_admin() {
                return Err(Refusal::Forbidden("only an admin can give a group another owner"));
            }
            self.owner = owner;
        }
        if let Some(mut sellers) = sellers {
            sellers.sort();
            sellers.dedup();
            Refusal::unless(sellers.len() <= MAX_SELLERS, "sellers: a group has at most 1,000")?;
            self.sellers = sellers;
        }
        Ok(())
    }
}
