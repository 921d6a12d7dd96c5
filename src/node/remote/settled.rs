//! Whether a Kubernetes object has finished starting.

use serde_json::Value;

use super::objects::condition;

/// The error says what is still missing.
pub(super) fn check(json: &str) -> Result<(), String> {
    let object: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let status = &object["status"];
    let count = |field: &str| status[field].as_i64().unwrap_or(0);
    let require = |fine: bool, reason: String| if fine { Ok(()) } else { Err(reason) };
    let rolled_out = |wanted: i64, updated: &str, ready: &str| {
        let seen =
            count("observedGeneration") >= object["metadata"]["generation"].as_i64().unwrap_or(0);
        let (updated, ready) = (count(updated), count(ready));
        let done = seen && updated >= wanted && ready >= wanted && count("replicas") <= wanted;
        require(
            done,
            format!("of {wanted} pods, {updated} are up to date and {ready} ready"),
        )
    };
    let holds = |name: &str| {
        let found = condition(&object, name);
        let message = found["message"]
            .as_str()
            .map(|text| format!(": {text}"))
            .unwrap_or_default();
        require(found["status"] == "True", format!("not {name}{message}"))
    };
    match object["kind"].as_str().unwrap_or_default() {
        "Deployment" | "StatefulSet" => rolled_out(
            object["spec"]["replicas"].as_i64().unwrap_or(1),
            "updatedReplicas",
            "readyReplicas",
        ),
        "DaemonSet" => rolled_out(
            count("desiredNumberScheduled"),
            "updatedNumberScheduled",
            "numberReady",
        ),
        "Job" => holds("Complete"),
        "CustomResourceDefinition" => holds("Established"),
        "Pod" if status["phase"] == "Succeeded" => Ok(()),
        "Pod" | "Node" => holds("Ready"),
        "PersistentVolumeClaim" => require(status["phase"] == "Bound", "not bound".into()),
        _ => ["Ready", "Available"]
            .into_iter()
            .filter(|name| !condition(&object, name).is_null())
            .try_for_each(holds),
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn a_deployment_settles_when_only_new_pods_remain() {
        let deployment = |status: &str| {
            check(&format!(
                r#"{{"kind":"Deployment","metadata":{{"generation":2}},"spec":{{"replicas":2}},"status":{{{status}}}}}"#
            ))
        };
        assert!(
            deployment(
                r#""observedGeneration":2,"replicas":2,"updatedReplicas":2,"readyReplicas":2"#
            )
            .is_ok()
        );
        assert!(
            deployment(
                r#""observedGeneration":1,"replicas":2,"updatedReplicas":2,"readyReplicas":2"#
            )
            .is_err()
        );
        assert!(
            deployment(
                r#""observedGeneration":2,"replicas":3,"updatedReplicas":2,"readyReplicas":2"#
            )
            .is_err()
        );
        assert_eq!(
            deployment("").unwrap_err(),
            "of 2 pods, 0 are up to date and 0 ready"
        );
    }

    #[test]
    fn any_other_object_settles_by_its_conditions_or_by_existing() {
        assert!(check(r#"{"kind":"ConfigMap"}"#).is_ok());
        let unready = r#"{"kind":"Certificate","status":{"conditions":[{"type":"Ready","status":"False","message":"issuing"}]}}"#;
        assert_eq!(check(unready).unwrap_err(), "not Ready: issuing");
    }
}
