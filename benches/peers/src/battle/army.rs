//! Who takes part in the battle. It is the same for each contestant, and lies outside the world
//! except in a replay.

use serde::{Deserialize, Serialize};

use super::rules::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Soldier,
    Archer,
    /// It has a banner, which is the ninth kind, as its child.
    Rider,
    Cart,
    Tower,
    Arrow,
    Spark,
    Tree,
}

impl Kind {
    pub const ALL: [Self; 8] = {
        use Kind::*;
        [Soldier, Archer, Rider, Cart, Tower, Arrow, Spark, Tree]
    };

    /// Kinds are mixed at random.
    fn of(seat: u32) -> Self {
        match mix(seat, 0) % 100 {
            0..22 => Self::Soldier,
            22..36 => Self::Archer,
            36..42 => Self::Rider,
            42..45 => Self::Cart,
            45..48 => Self::Tower,
            48..64 => Self::Arrow,
            64..75 => Self::Spark,
            _ => Self::Tree,
        }
    }
}

/// How many of the entities take part. The others are trees, which no system writes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    All,
    ATenth,
}

impl Activity {
    fn kind(self, seat: u32) -> Kind {
        let is_at_rest = self == Self::ATenth && !mix(seat, u32::MAX).is_multiple_of(10);
        if is_at_rest { Kind::Tree } else { Kind::of(seat) }
    }
}

/// Each entity but a banner has a seat. When it dies, another of its kind takes that a frame
/// later, so the queries always meet holes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Army<Id> {
    pub seats: Vec<Id>,
    activity: Activity,
    /// The seats of those that can be hit.
    targets: Vec<u32>,
    frame: u32,
    pub replaced: usize,
    pub hits: Vec<(Id, i32)>,
    pub dead: Vec<(Id, u32)>,
    vacant: Vec<u32>,
}

impl<Id: Copy> Army<Id> {
    pub fn new(size: usize, activity: Activity) -> Self {
        let is_unit = |&seat: &u32| (activity.kind(seat) as u8) <= Kind::Tower as u8;
        let targets = (0..size as u32).filter(is_unit).collect();
        let (seats, hits, dead, vacant) = Default::default();
        Self { seats, activity, targets, frame: 0, replaced: 0, hits, dead, vacant }
    }

    pub fn kind(&self, seat: u32) -> Kind {
        self.activity.kind(seat)
    }

    /// Any unit, which may have just died.
    #[inline]
    pub fn pick_target(&self, seat: u32) -> Option<Id> {
        let at = (u64::from(mix(seat, self.frame + 1)) * self.targets.len() as u64) >> 32;
        self.seats.get(self.targets[at as usize] as usize).copied()
    }

    /// Ends a frame: fills the seats that the last one left vacant, and despawns this one's dead.
    pub fn turn_over<W>(
        &mut self,
        world: &mut W,
        spawn: impl Fn(&mut W, &Self, u32) -> Id,
        despawn: impl Fn(&mut W, Id),
    ) {
        for at in 0..self.vacant.len() {
            let seat = self.vacant[at];
            self.seats[seat as usize] = spawn(world, self, seat);
        }
        self.vacant.clear();
        for (id, seat) in self.dead.drain(..) {
            despawn(world, id);
            self.vacant.push(seat);
        }
        self.replaced += self.vacant.len();
        self.frame += 1;
    }
}

impl<Id: Copy + Send + Sync> Army<Id> {
    #[inline]
    pub fn recruit(&self, seat: u32) -> Recruit<Id> {
        let random = mix(seat, !self.frame);
        // At the start, lives are already partly spent.
        let left = |most: u32| if self.frame == 0 { 1 + random % most } else { most };
        let [x, y] = [random % 1024, random / 1024 % 1024].map(|coordinate| coordinate as f32);
        Recruit {
            seat: Seat(seat),
            position: Position([x, y, 0.0]),
            velocity: Velocity([x / 100.0, y / 100.0, 5.0]),
            health: Health { now: left(400) as i32, most: 400 },
            weapon: Weapon { damage: 12, cooldown: random % 16, reload: 15 },
            team: Team(random as u8 % 2),
            target: Target(None),
            lifetime: Lifetime(left(24 + random / 7 % 10)),
        }
    }
}

/// The components that differ from one new entity to the next.
pub struct Recruit<Id: Send + Sync + 'static> {
    pub seat: Seat,
    pub position: Position,
    pub velocity: Velocity,
    pub health: Health,
    pub weapon: Weapon,
    pub team: Team,
    pub target: Target<Id>,
    pub lifetime: Lifetime,
}

pub const HEADING: Heading = Heading([0.6, 0.8]);
pub const SPRITE: Sprite = Sprite { frame: 0, frames: 12 };
pub const BOUNDS: Bounds = Bounds { low: [0.0; 3], high: [0.0; 3] };
pub const POSE: Pose = Pose([0.0; 16]);
pub const ROUTE: Route = Route { stops: [[300.0, 700.0]; 11], next: 0 };
pub const WHITE: Colour = Colour([1.0; 4]);
pub const BANNER: (Pose, Colour, Sprite) = (POSE, WHITE, SPRITE);

/// Calls `$spawn!(bundle)` for the kind of a seat, or `$spawn!(bundle, more)` for a bundle that is
/// too long for the peers' tuples.
macro_rules! spawn_kind {
    ($army:expr, $seat:expr, $spawn:ident) => {{
        use $crate::battle::army::*;
        let Recruit { seat, position, velocity, health, weapon, team, target, lifetime } =
            $army.recruit($seat);
        macro_rules! unit {
            ($armour:expr, $speed:expr, $more:tt) => {
                $spawn!(
                    (
                        seat,
                        position,
                        velocity,
                        HEADING,
                        Speed($speed),
                        Stamina(1.0),
                        Morale(1.0),
                        health,
                        Armour($armour),
                        team,
                        BOUNDS,
                        POSE
                    ),
                    $more
                )
            };
        }
        match $army.kind($seat) {
            Kind::Soldier => unit!(4, 1.5, (weapon, target, SPRITE)),
            Kind::Archer => unit!(1, 1.8, (weapon, target, SPRITE, Quiver(20))),
            Kind::Rider => unit!(3, 5.0, (weapon, target, SPRITE, ROUTE)),
            Kind::Cart => unit!(0, 1.0, (ROUTE, Cargo([[0; 10]; 5]))),
            Kind::Tower => $spawn!((
                seat,
                position,
                health,
                Armour(8),
                team,
                Morale(1.0),
                Fortified(true),
                weapon,
                target,
                POSE
            )),
            Kind::Arrow => $spawn!((seat, position, velocity, Drag(0.99), lifetime, Damage(9))),
            Kind::Spark => $spawn!((seat, position, velocity, Drag(0.9), lifetime, WHITE)),
            Kind::Tree => $spawn!((seat, position, BOUNDS, POSE)),
        }
    }};
}
pub(super) use spawn_kind;

#[inline]
pub fn mix(a: u32, b: u32) -> u32 {
    let n = (u64::from(a) << 32 | u64::from(b)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((n ^ n >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}
