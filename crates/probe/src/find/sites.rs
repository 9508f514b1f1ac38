//! The addresses that a function, a line or a pattern stands for.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::sync::Arc;

use tachy_symbols::types::{Instance, Statement};
use tachy_symbols::{Defined, DefinedKind};

use super::Finder;
use crate::function_name::{Fit, Query, Spelled, is_fragment, unmarked};
use crate::spec::Within;
use crate::target::{Kind, module_with};
use crate::{Error, Point, Remark};

/// How many names a message lists.
const LISTED: usize = 4;

/// One place for a probe.
#[derive(Clone)]
pub(super) struct Site {
    pub address: u64,
    /// Demangled, without parameters.
    pub function: String,
    /// Whose variables it sees.
    pub instance: Option<Arc<Instance>>,
    pub is_by_glob: bool,
}

impl Site {
    fn is_inlined(&self) -> bool {
        self.instance.as_ref().is_some_and(|instance| instance.is_inlined)
    }
}

pub(super) fn name_of(instance: &Instance) -> String {
    instance.linkage.as_deref().map_or_else(|| instance.name.clone(), |raw| Spelled::of(unmarked(raw)).path)
}

/// Whether what the user typed is a path's last components.
pub(super) fn is_file(typed: &str, path: &str) -> bool {
    let parts = |path| Path::new(path).components().rev().filter(|part| *part != Component::CurDir);
    let mut own = parts(path);
    parts(typed).take_while(|part| *part != Component::ParentDir).all(|part| own.next() == Some(part))
}

pub(super) fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let names = Vec::from_iter(BTreeSet::from_iter(names));
    let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
    names[..names.len().min(LISTED)].join(", ") + &more
}

impl Finder<'_> {
    /// At least one, by address.
    pub(super) fn sites(&mut self, point: &Point, remark: Remark<'_>) -> Result<Vec<Site>, Error> {
        let mut sites = match (point.address(), &point.within) {
            (Some(number), Within::Entry | Within::Return) => vec![self.by_number(number, point, remark)?],
            (_, Within::Line(_) | Within::Pattern(_)) => self.on_lines(point)?,
            (_, Within::Offset(offset)) => self
                .functions(point, false)?
                .into_iter()
                .map(|site| self.beyond(site, *offset))
                .collect::<Result<_, _>>()?,
            _ => self.functions(point, false)?,
        };
        sites.sort_by_key(|site| (site.address, site.is_inlined()));
        sites.dedup_by_key(|site| site.address);
        if point.within == Within::Return {
            self.keep_returning(&mut sites, remark)?;
        }
        let objection = |site: &Site| Some(format!("{} {}", site.function, self.target.objection(site.address)?));
        let objections = Vec::from_iter(sites.iter().filter_map(objection));
        sites.retain(|site| self.target.objection(site.address).is_none());
        match objections.first() {
            Some(objection) if sites.is_empty() => return Err(Error::refused(objection, "probe another function")),
            _ => objections.into_iter().for_each(|objection| remark(format!("{objection}, so it is left out"))),
        }
        let (count, most) = (sites.len(), self.limits.max_probes);
        if count > most {
            let fix = format!("narrow it, or use `probe` with --max-probes={count}");
            return Err(Error::refused(format!("`{point}` is in {count} places, and the limit is {most}"), fix));
        }
        Ok(sites)
    }

    fn keep_returning(&self, sites: &mut Vec<Site>, remark: Remark<'_>) -> Result<(), Error> {
        let inlined = Vec::from_iter(sites.extract_if(.., |site| site.is_inlined()).map(|site| site.function));
        if sites.is_empty() {
            let cause = format!("{} is always inlined, so it never returns", some_of(inlined));
            return Err(Error::refused(cause, "probe its last line, or its caller's return"));
        } else if !inlined.is_empty() {
            remark(format!("{} inlined copies of {} have no return to probe", inlined.len(), some_of(inlined)));
        }
        if self.target.symbols.iter().any(|symbol| symbol.name.starts_with("runtime.goexit")) {
            remark("a return probe can crash a Go program, whose run time moves stacks".into());
        }
        Ok(())
    }

    /// The entries of the copies of the functions that fit best. At least one.
    pub(super) fn functions(&mut self, point: &Point, needs_source: bool) -> Result<Vec<Site>, Error> {
        let (query, target) = (Query::new(point.function.as_deref().unwrap_or_default()), self.target);
        let needs_source = needs_source || point.file.is_some();
        if needs_source {
            self.debug(&format!("`{point}`"))?;
        }
        let site = |fit: Fit, address, function, instance| {
            (fit, Site { address, function, instance, is_by_glob: fit.is_by_glob() })
        };
        let (mut found, mut indirect) = (Vec::new(), Vec::new());
        for symbol in target.symbols.iter().filter(|symbol| symbol.kind != DefinedKind::Data) {
            match (query.fits_symbol(&symbol.name), symbol.kind) {
                (Some(fit), DefinedKind::Indirect) => indirect.push((fit, symbol)),
                (Some(fit), kind) if kind == DefinedKind::Function || !fit.is_by_glob() => {
                    let instance = self.instances_at(symbol.address).into_iter().next();
                    found.push(site(fit, symbol.address, Spelled::of(unmarked(&symbol.name)).path, instance));
                }
                _ => {}
            }
        }
        for instance in self.debug.as_mut().map(|debug| debug.instances_with(&query.hint)).unwrap_or_default() {
            let is_piece = |symbol: &Defined| is_fragment(&symbol.name) || symbol.kind == DefinedKind::Indirect;
            let is_skipped = match instance.is_inlined {
                true => self.limits.skips_inlined || instance.is_continuation,
                false => target.symbol_at(instance.entry).is_some_and(is_piece),
            };
            let fits =
                [instance.linkage.as_deref().and_then(|raw| query.fits_symbol(raw)), query.fits_name(&instance.name)];
            let fit = fits.into_iter().flatten().min().filter(|_| !is_skipped);
            found.extend(fit.map(|fit| site(fit, instance.entry, name_of(&instance), Some(instance))));
        }
        found.retain(|(_, site)| {
            let declared = site.instance.as_ref().and_then(|instance| instance.declared.as_ref());
            !needs_source || declared.is_some_and(|it| point.file.as_ref().is_none_or(|file| is_file(file, &it.file)))
        });
        let best = found.iter().map(|(fit, _)| *fit).min();
        if let Some((_, chooser)) =
            indirect.iter().find(|(fit, _)| !fit.is_by_glob() && best.is_none_or(|best| *fit <= best))
        {
            let name = unmarked(&chooser.name);
            let cause =
                format!("{name} only chooses a function when {} is loaded, so its calls go elsewhere", target.title());
            return Err(Error::refused(
                cause,
                format!("probe the versions, as with '__{name}_*', which needs its debug file"),
            ));
        }
        found.retain(|(fit, _)| Some(*fit) == best);
        if found.is_empty() {
            return Err(self.not_found(point, &query));
        }
        Ok(found.into_iter().map(|(_, site)| site).collect())
    }

    fn not_found(&self, point: &Point, query: &Query) -> Error {
        let functions =
            self.target.symbols.iter().filter(|it| it.kind == DefinedKind::Function && !is_fragment(&it.name));
        let alike = functions.filter(|symbol| !query.hint.is_empty() && symbol.name.contains(&query.hint));
        let alike = some_of(alike.take(100).map(|symbol| Spelled::of(unmarked(&symbol.name)).whole()));
        let is_kernel = matches!(self.target.kind, Kind::Kernel(_));
        let fix = match point.function.as_deref().filter(|_| is_kernel).and_then(module_with) {
            Some(module) => format!("it is in a module, so add -m {module}"),
            None if !alike.is_empty() => format!("it has {alike}"),
            None if is_kernel => "-F lists its functions, and -x names a program instead".into(),
            None if self.debug.is_none() => {
                "-F lists its functions; inlined and stripped ones need debug information".into()
            }
            None => "-F lists its functions".into(),
        };
        Error::refused(format!("probe point '{point}' not found in {}", self.target.title()), fix)
    }

    pub(super) fn instances_at(&mut self, address: u64) -> Vec<Arc<Instance>> {
        self.debug.as_mut().map(|debug| debug.instances_at(address)).unwrap_or_default()
    }

    /// A probe within an instruction would change what the program does. The kernel checks only its own.
    fn starts_instruction(&self, address: u64) -> bool {
        let function = self.target.binary.as_ref().and_then(|binary| binary.function_at(binary.location_of(address)?));
        function.is_none_or(|function| function.index_of(address).is_some())
    }

    /// Whether the function's own code leads back to the site, which is then reached more often than it is called.
    pub(super) fn is_in_loop(&self, site: &Site) -> bool {
        let code = self.target.binary.as_ref().and_then(|binary| binary.function_at(binary.location_of(site.address)?));
        let Some((index, code)) = code.and_then(|code| Some((code.index_of(site.address)?, code))) else {
            return false;
        };
        let is_own = |address: u64| {
            site.instance.as_ref().is_none_or(|it| it.ranges.iter().any(|range| range.contains(&address)))
        };
        let mut sources = code.predecessors(index).map(|from| code.instructions()[from].address);
        sources.any(|from| from >= site.address && is_own(from))
    }

    fn beyond(&mut self, site: Site, offset: u64) -> Result<Site, Error> {
        let (address, name) = (site.address.saturating_add(offset), &site.function);
        let start = |address| self.target.symbol_at(address).map(|symbol| symbol.address);
        if start(address).is_none() || start(address) != start(site.address) {
            return Err(Error::refused(format!("{name}+{offset} is past the end of {name}"), "give a smaller offset"));
        } else if !self.starts_instruction(address) {
            let cause = format!("{name}+{offset} is within an instruction, which a probe would damage");
            return Err(Error::refused(cause, "take an offset from a disassembly"));
        }
        Ok(Site { address, instance: self.instances_at(address).pop(), ..site })
    }

    /// In a program, perf takes a number for a file offset, but people also copy addresses from a disassembly.
    fn by_number(&mut self, number: u64, point: &Point, remark: Remark<'_>) -> Result<Site, Error> {
        let (target, is_return) = (self.target, point.within == Within::Return);
        let starts_function = |address: &u64| target.symbol_at(*address).is_some_and(|it| it.address == *address);
        let mut readings = match target.binary.as_ref().filter(|_| target.path().is_some()) {
            Some(binary) => Vec::from_iter(
                binary.address_of(number).into_iter().chain([number]).filter(|it| binary.has_code_at(*it)),
            ),
            None => vec![number],
        };
        readings.dedup();
        readings.retain(|address| self.starts_instruction(*address));
        readings.retain(|address| !is_return || starts_function(address) || target.symbol_at(*address).is_none());
        readings.sort_by_key(|address| !starts_function(address));
        let Some(&address) = readings.first() else {
            let wanted = if is_return { "function" } else { "instruction" };
            let cause = format!("no {wanted} of {} starts at {number:#x}", target.title());
            return Err(Error::refused(cause, "take a file offset or an address from a disassembly"));
        };
        if let Some(&other) = readings.get(1) {
            let (taken, other) = (target.spell(address), target.spell(other));
            remark(format!("{number:#x} may be a file offset or an address, and is taken for {taken}, not {other}"));
        }
        let mut instances = self.instances_at(address).into_iter();
        let instance = if starts_function(&address) { instances.next() } else { instances.next_back() };
        Ok(Site { address, function: target.spell(address), instance, is_by_glob: false })
    }

    pub(super) fn site_of(&self, statement: Statement, is_by_glob: bool) -> Site {
        let by_symbol = || self.target.symbol_at(statement.address).map(|it| Spelled::of(unmarked(&it.name)).path);
        let function = statement.function.as_deref().map(name_of).or_else(by_symbol).unwrap_or_default();
        Site { address: statement.address, function, instance: statement.function, is_by_glob }
    }
}
