//! Changing `config.json` in place, keeping the user's order, layout and comments.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstRootNode},
};
use proto::{Error, RepoName, Result};

pub struct ConfigEditor(CstRootNode);

impl ConfigEditor {
    pub fn new(text: &str) -> Result<Self> {
        CstRootNode::parse(text, &ParseOptions::default())
            .map(Self)
            .map_err(Error::internal)
    }

    pub fn into_text(self) -> String {
        self.0.to_string()
    }

    /// Sets the value at a path of keys, making the objects on the way.
    pub fn set(&self, parents: &[&str], key: &str, value: impl Into<CstInputValue>) {
        let mut object = self.0.object_value_or_set();
        for parent in parents {
            object = object.object_value_or_set(parent);
        }
        if let Some(property) = object.get(key) {
            property.set_value(value.into());
        } else {
            object.append(key, value.into());
        }
    }

    /// Removes the key at a path of keys, if it is there.
    pub fn remove(&self, parents: &[&str], key: &str) {
        let mut object = self.0.object_value();
        for parent in parents {
            object = object.and_then(|object| object.object_value(parent));
        }
        if let Some(property) = object.and_then(|object| object.get(key)) {
            property.remove();
        }
    }

    /// Stops following a repository. A policy for it stays, since a denial should outlive the data.
    pub fn unfollow(&self, names: &[RepoName]) {
        let root = self.0.object_value_or_set();
        let is_named = |node: &CstNode| {
            let text = node
                .as_string_lit()
                .and_then(|literal| literal.decoded_value().ok());
            text.and_then(|text| text.parse().ok())
                .is_some_and(|name| names.contains(&name))
        };
        if let Some(repos) = root.array_value("repos") {
            for repo in repos.elements() {
                if is_named(&repo) {
                    repo.remove();
                }
            }
        }
        let mappings = root
            .object_value("workspaceMappings")
            .as_ref()
            .map(CstObject::properties)
            .unwrap_or_default();
        for property in mappings.into_iter().chain(root.get("defaultRepo")) {
            if property.value().as_ref().is_some_and(is_named) {
                property.remove();
            }
        }
    }
}
