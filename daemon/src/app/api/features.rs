//! The features that handlers can ask for. A handler gets one, and never sees the others.

use std::sync::Arc;

use crate::{
    admin::maintenance::Maintenance,
    app::{lifecycle::Lifecycle, schedule::Scheduler},
    check::Checker,
    delivery::hooks::Deliverer,
    inbox::Reviewer,
    learning::{Distiller, sync::Syncer},
    repos::Repos,
};

/// A type that a handler can take, in an `Arc`, as its first parameter.
pub trait Feature: Send + Sync + 'static {
    fn of(features: &Arc<Features>) -> Arc<Self>;
}

/// Only the reports on the whole daemon ask for all of them.
impl Feature for Features {
    fn of(features: &Arc<Features>) -> Arc<Self> {
        Arc::clone(features)
    }
}

macro_rules! features {
    ($($field:ident: $feature:ty,)+) => {
        /// One of each [`Feature`]. `app::wiring` builds them.
        pub struct Features {
            $(pub $field: Arc<$feature>,)+
        }

        $(impl Feature for $feature {
            fn of(features: &Arc<Features>) -> Arc<Self> {
                Arc::clone(&features.$field)
            }
        })+
    };
}

features! {
    checker: Checker,
    deliverer: Deliverer,
    distiller: Distiller,
    lifecycle: Lifecycle,
    maintenance: Maintenance,
    repos: Repos,
    reviewer: Reviewer,
    scheduler: Scheduler,
    syncer: Syncer,
}
