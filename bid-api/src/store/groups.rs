//! The `groups` table.

use std::collections::HashSet;

use outcry_shared::wire::Id;
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError, Transaction,
    sql::{Fields, Sql, sql},
};
use crate::rules::{caller::Subject, group::Group};

fn read(row: &Row) -> Group {
    Group { id: row.field("id"), owner: row.field("owner"), sellers: row.field("sellers") }
}

/// In the order of their ids, so that two overlapping lists cannot deadlock.
fn insert_missing(ids: Vec<Id>, owner: &Subject) -> Sql {
    let insert = "INSERT INTO groups (id, owner) SELECT id, $2 FROM unnest($1::text[]) AS id ORDER BY id
        ON CONFLICT (id) DO NOTHING RETURNING id";
    sql!(insert, ids, *owner)
}

impl Changes {
    pub fn update_group(&mut self, group: &Group) {
        let update = "UPDATE groups SET owner = $2, sellers = $3 WHERE id = $1";
        self.statements.push(sql!(update, group.id, group.owner, group.sellers));
    }
}

impl Transaction {
    /// Gives the groups, which nobody can then change. Those that did not exist become `seller`'s.
    pub async fn enter_groups(&self, ids: HashSet<Id>, seller: &Subject) -> Result<Vec<Group>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(ids);
        let share = sql!("SELECT * FROM groups WHERE id = ANY($1) FOR SHARE", ids);
        Ok(self.pipeline(&[insert_missing(ids, seller), share]).await?[1].iter().map(read).collect())
    }

    /// Says whether the id was free.
    pub async fn insert_group(&self, id: &Id, owner: &Subject) -> Result<bool, StoreError> {
        Ok(!self.rows(insert_missing(vec![id.clone()], owner)).await?.is_empty())
    }

    pub async fn lock_group(&self, id: &Id) -> Result<Option<Group>, StoreError> {
        self.first(sql!("SELECT * FROM groups WHERE id = $1 FOR UPDATE", *id), read).await
    }
}

impl Connection {
    pub async fn group(&self, id: &Id) -> Result<Option<Group>, StoreError> {
        self.first(sql!("SELECT * FROM groups WHERE id = $1", *id), read).await
    }
}
