//! A world's id policy and GUID policy, as the text that files store.

use serde::{Deserialize, Serialize};

use super::error::{Result, invalid};
use crate::id::{GuidPolicy, IdPolicy};
use crate::world::World;

/// Every id policy, for looking one up by name.
const ID_POLICIES: [IdPolicy; 5] = [
    IdPolicy::ByKind,
    IdPolicy::Generational,
    IdPolicy::Unique,
    IdPolicy::Packed24x8,
    IdPolicy::Salted16x16,
];

/// The names of a world's policies. Names that were read from a file are only checked by
/// [`empty_world`](Self::empty_world).
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policies {
    pub ids: String,
    pub guids: String,
}

impl Policies {
    pub fn of(world: &World) -> Self {
        Self::new(world.id_policy(), world.guid_policy())
    }

    pub fn new(ids: IdPolicy, guids: GuidPolicy) -> Self {
        let guids = match guids {
            GuidPolicy::OnDemand => "on_demand".into(),
            GuidPolicy::Random => "random".into(),
            GuidPolicy::Seeded(seed) => format!("seeded:{seed}"),
        };
        Self { ids: name(ids).into(), guids }
    }

    /// Creates an empty world with these policies. Fails if a name is not valid.
    pub fn empty_world(&self) -> Result<World> {
        let Some(ids) = ID_POLICIES.into_iter().find(|&policy| name(policy) == self.ids) else {
            let given = &self.ids;
            let all = ID_POLICIES.map(name);
            return Err(invalid(format!("{given:?} is not an id policy: expected one of {all:?}")));
        };
        let seed = self.guids.strip_prefix("seeded:").and_then(|seed| seed.parse().ok());
        let guids = match (&*self.guids, seed) {
            ("on_demand", _) => GuidPolicy::OnDemand,
            ("random", _) => GuidPolicy::Random,
            (_, Some(seed)) => GuidPolicy::Seeded(seed),
            (other, None) => {
                let all = r#""on_demand", "random" or "seeded:7""#;
                return Err(invalid(format!("{other:?} is not a GUID policy: expected {all}")));
            }
        };
        Ok(World::builder().ids(ids).guids(guids).build())
    }
}

/// The policies of a file that names none.
impl Default for Policies {
    fn default() -> Self {
        Self::new(IdPolicy::Generational, GuidPolicy::OnDemand)
    }
}

/// The name of an id policy in files.
fn name(policy: IdPolicy) -> &'static str {
    match policy {
        IdPolicy::ByKind => "by_kind",
        IdPolicy::Generational => "generational",
        IdPolicy::Unique => "unique",
        IdPolicy::Packed24x8 => "packed24x8",
        IdPolicy::Salted16x16 => "salted16x16",
    }
}
