//! Types that only answer a question: data sources, ephemeral resources and functions.

use async_trait::async_trait;

use super::{Context, Diagnostic, Draft, Object, Path, Schema, Shape, Type, Value};

/// Served as a data source, as an ephemeral resource, or as both.
#[async_trait]
pub trait Lookup<P: Sync>: Send + Sync + 'static {
    type Model: Object;

    fn validate(&self, _context: &Context, _config: &Draft) {}

    async fn read(
        &self,
        provider: &P,
        context: &Context,
        config: Self::Model,
    ) -> Result<Self::Model, Diagnostic>;
}

/// A `Lookup` with its model's type erased.
#[async_trait]
pub(super) trait AnyLookup<P>: Send + Sync {
    fn schema(&self) -> &Schema;

    fn validate(&self, context: &Context, config: Value);

    async fn read(
        &self,
        provider: &P,
        context: &Context,
        config: Value,
    ) -> Result<Value, Diagnostic>;
}

#[async_trait]
impl<P: Sync, L: Lookup<P>> AnyLookup<P> for (Schema, L) {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn validate(&self, context: &Context, config: Value) {
        let config = super::engine::check::<L::Model>(&self.0, context, config);
        self.1.validate(context, &config);
    }

    async fn read(
        &self,
        provider: &P,
        context: &Context,
        config: Value,
    ) -> Result<Value, Diagnostic> {
        use super::Field;
        let config = L::Model::decode(&self.0.with_defaults(config), &Path::root())?;
        Ok(self.1.read(provider, context, config).await?.encode())
    }
}

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub value_type: Type,
    pub nullable: bool,
}

/// A pure function. Core calls it only once its arguments are known.
pub struct Function {
    pub summary: &'static str,
    pub description: &'static str,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
    /// An error whose path starts with a parameter's name is shown on that argument.
    pub call: fn(&[Value]) -> Result<Value, Diagnostic>,
}

/// Refuses a misspelt key in a dynamic argument, which core has not checked against any type.
pub fn check_keys(value: &Value, shape: &Shape, path: &Path) -> Result<(), Diagnostic> {
    let Shape::Nested(_, attributes) = shape else {
        return Ok(());
    };
    match value {
        Value::List(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| check_keys(item, shape, &path.index(index))),
        Value::Map(fields) => fields.iter().try_for_each(|(name, field)| {
            let path = path.attribute(name);
            match attributes.iter().find(|attribute| attribute.name == name) {
                Some(attribute) => check_keys(field, &attribute.shape, &path),
                None => {
                    let known: Vec<&str> =
                        attributes.iter().map(|attribute| attribute.name).collect();
                    Err(Diagnostic::invalid(
                        &path,
                        format!("The keys here are {}.", known.join(", ")),
                    ))
                }
            }
        }),
        _ => Ok(()),
    }
}
