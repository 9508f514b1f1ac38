//! Each sampled address's site, and each function, worked out once.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tachy_format::CpuMode;
use tachy_symbols::instructions::Function;
use tachy_tasks::{DsoId, Place, Thread};
use tachy_unwind::Files;

use super::site::{Site, Trigger};

/// Past either of these, what is remembered is forgotten.
const MAX_SITES: usize = 50_000;
const MAX_INSTRUCTIONS: usize = 500_000;

#[derive(Default)]
pub(super) struct Sites {
    /// By file and offset.
    sites: HashMap<(DsoId, u64, Trigger), Option<Site>>,
    functions: Functions,
}

#[derive(Default)]
struct Functions {
    /// By file and first address.
    decoded: BTreeMap<(DsoId, u64), Function>,
    instructions: usize,
}

impl Sites {
    /// `None` where the code cannot be decoded.
    pub fn find(&mut self, trigger: Trigger, thread: &Thread, ip: u64, files: &mut impl Files) -> Option<&Site> {
        if self.sites.len() > MAX_SITES {
            self.sites.clear();
        }
        let place = thread.locate(CpuMode::User, ip);
        let site = self.sites.entry((place.dso()?.id, place.offset(), trigger)).or_insert_with(|| {
            let (function, address) = self.functions.around(thread, &place, files)?;
            Site::new(function, address, trigger)
        });
        site.as_ref()
    }
}

impl Functions {
    /// The function that holds a place, and the file's own address for the place.
    fn around(&mut self, thread: &Thread, place: &Place<'_>, files: &mut impl Files) -> Option<(&Function, u64)> {
        let (dso, binary) = (place.dso()?.id, files.binary(thread, place)?);
        let address = binary.address_of(place.offset())?;
        let nearest = self.decoded.range((dso, 0)..=(dso, address)).next_back();
        let key = match nearest.filter(|(_, function)| function.addresses().contains(&address)) {
            Some((key, _)) => *key,
            None => {
                if self.instructions > MAX_INSTRUCTIONS {
                    *self = Self::default();
                }
                let function = binary.function_at(place.offset())?;
                let key = (dso, function.addresses().start);
                self.instructions += function.instructions().len();
                self.decoded.insert(key, function);
                key
            }
        };
        Some((self.decoded.get(&key)?, address))
    }
}
