//! The function `cloud_init`.

use super::node_prep::NodePrep;
use crate::cloud_config;
use crate::plugin::{Diagnostic, Field, Function, Parameter, Path, Type, Value, check_keys};

const EXISTING: &str = "existing";
const NODE_PREP: &str = "node_prep";

pub(super) fn function() -> Function {
    Function {
        summary: "Merges a `node_prep` into cloud-config text",
        description: "Adds the packages, files and commands of a `node_prep` to cloud-config text, \
                      for machines that are prepared at their first boot. Everything else in it, \
                      users and keys included, stays as it is.",
        parameters: vec![
            Parameter {
                name: EXISTING,
                description: "Cloud-config text. Null or empty starts a new document.",
                value_type: Type::String,
                nullable: true,
            },
            Parameter {
                name: NODE_PREP,
                description: "An object with any of `packages`, `files` and `runcmd`, as on a node.",
                // A parameter's type cannot have optional attributes.
                value_type: Type::Dynamic,
                nullable: true,
            },
        ],
        returns: Type::String,
        call,
    }
}

fn call(arguments: &[Value]) -> Result<Value, Diagnostic> {
    let [existing_path, prep_path] = [EXISTING, NODE_PREP].map(|name| Path::root().attribute(name));
    let existing = Option::<String>::decode(&arguments[0], &existing_path)?;
    check_keys(&arguments[1], &NodePrep::shape(), &prep_path)?;
    let prep = Option::<NodePrep>::decode(&arguments[1], &prep_path)?;
    let merged = cloud_config::merge(
        &existing.unwrap_or_default(),
        &prep.unwrap_or_default().to_prep(),
    );
    merged
        .map(Value::String)
        .map_err(|problem| Diagnostic::invalid(&existing_path, problem))
}
