//! Lets Claude Code call the tools that only read without asking each time.

use proto::{
    Result,
    catalogue::{self, Summarize, Tool, Visitor},
};
use serde_json::Value;

use super::{document::Document, server::SERVER_NAME};

const SECTION: &str = "permissions";
const LIST: &str = "allow";

/// Those of our permissions that the file already gives.
pub fn given(document: &Document) -> Result<Vec<Value>> {
    let own = own_permissions();
    let mut present = document.elements(SECTION, LIST)?;
    present.retain(|permission| own.contains(permission));
    Ok(present)
}

pub fn add(document: &mut Document) -> Result<()> {
    let mut allowed = document.elements(SECTION, LIST)?;
    for permission in own_permissions() {
        if !allowed.contains(&permission) {
            allowed.push(permission);
        }
    }
    document.set_elements(SECTION, LIST, allowed)
}

/// Takes our permissions back, except those that the user had given before connecting.
pub fn remove(document: &mut Document, given_before: &[Value]) -> Result<()> {
    let own = own_permissions();
    let mut allowed = document.elements(SECTION, LIST)?;
    allowed.retain(|permission| !own.contains(permission) || given_before.contains(permission));
    document.set_elements(SECTION, LIST, allowed)
}

fn own_permissions() -> Vec<Value> {
    let mut permissions = ReadPermissions(Vec::new());
    catalogue::visit(&mut permissions);
    permissions.0
}

struct ReadPermissions(Vec<Value>);

impl Visitor for ReadPermissions {
    fn read<T: Tool>(&mut self) {
        let permission = format!("mcp__{SERVER_NAME}__{}", T::NAME);
        self.0.push(permission.into());
    }

    fn write<T: Tool<Answer: Summarize>>(&mut self) {}
}
