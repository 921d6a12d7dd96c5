//! Types that only answer a question: data sources, ephemeral resources and functions.

use async_trait::async_trait;

use super::{Context, Diagnostic, Draft, Object, Path, Schema, Type, Value};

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
