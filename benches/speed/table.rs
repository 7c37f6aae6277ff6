//! A table measures each of its rows in two worlds, and prints the figures side by side.

use std::{
    fmt,
    time::{Duration, Instant},
};

use crate::world::World;

/// A row is sampled for this long, and at least three times.
const SAMPLING: Duration = Duration::from_millis(500);

pub struct Table {
    pub title: &'static str,
    pub columns: [&'static str; 2],
    /// The world of the column at this position.
    pub world: Box<dyn Fn(usize) -> World>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    measure: Box<dyn Fn(&mut World) -> Figure>,
    is_needed: bool,
}

pub enum Figure {
    /// These are sorted.
    Times(Vec<Duration>),
    Amount(f64, &'static str),
}

impl Table {
    /// Says whether the filters left anything to run.
    pub fn run(&self, filters: &[String], keeps: bool) -> bool {
        let is_chosen = |row: &Row| {
            let holds = |word: &String| row.name.contains(word) || self.title.contains(word);
            filters.is_empty() || filters.iter().any(holds)
        };
        let Some(last) = self.rows.iter().rposition(is_chosen) else {
            return false;
        };
        let [left, right] = self.columns;
        let title = self.title;
        println!(
            "\n{title:58}{left:>14}{right:>14}{:>8}{:>14}",
            "ratio", "its slowest"
        );
        let mut worlds = [0, 1].map(&self.world);
        for row in &self.rows[..=last] {
            if row.is_needed || is_chosen(row) {
                let [left, right] = worlds.each_mut().map(&row.measure);
                let (name, ratio) = (&row.name, right.value() / left.value());
                let slowest = right.slowest();
                println!("  {name:56}{left:>14}{right:>14}{ratio:8.1}{slowest:>14}");
            }
        }
        if keeps {
            worlds.into_iter().for_each(World::keep);
        }
        true
    }
}

impl Row {
    pub fn new(name: &str, measure: impl Fn(&mut World) -> Figure + 'static) -> Self {
        Self {
            name: name.to_owned(),
            measure: Box::new(measure),
            is_needed: false,
        }
    }

    /// The median of as many samples as there is time for.
    pub fn sampled(name: &str, time: impl Fn(&mut World) -> Duration + 'static) -> Self {
        Self::new(name, move |world| {
            let began = Instant::now();
            let mut times = Vec::new();
            while times.len() < 3 || began.elapsed() < SAMPLING {
                times.push(time(world));
            }
            Figure::times(times)
        })
    }

    /// For what takes long, or changes the store.
    pub fn repeated(
        count: usize,
        name: &str,
        time: impl Fn(&mut World) -> Duration + 'static,
    ) -> Self {
        Self::new(name, move |world| {
            Figure::times((0..count).map(|_| time(world)).collect())
        })
    }

    /// Later rows build on this one, so no filter leaves it out.
    pub fn needed(mut self) -> Self {
        self.is_needed = true;
        self
    }

    /// Tells this row from another of the same command.
    pub fn when(mut self, circumstance: &str) -> Self {
        self.name = format!("{}, {circumstance}", self.name);
        self
    }
}

impl Figure {
    pub fn times(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self::Times(times)
    }

    fn value(&self) -> f64 {
        match self {
            Self::Times(times) => times[times.len() / 2].as_secs_f64() * 1000.0,
            Self::Amount(amount, _) => *amount,
        }
    }

    fn slowest(&self) -> String {
        match self {
            Self::Times(times) if times.len() > 1 => {
                Self::Times(vec![times[times.len() - 1]]).to_string()
            }
            _ => String::new(),
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = self.value();
        f.pad(&match self {
            Self::Times(_) if value < 10.0 => format!("{value:.2} ms"),
            Self::Times(_) => format!("{value:.0} ms"),
            Self::Amount(_, unit) => format!("{value:.0} {unit}"),
        })
    }
}
