//! The overview, for programs.

use serde_json::{Value, json};
use tachy_analysis::Summary;
use tachy_analysis::memory::{Code, Cost, CostedLayout, Data, LevelCost, Overview, Subset, TypeField, line_size};
use tachy_analysis::profile::{Profile, Weight};

use super::{Limits, words};
use crate::json::printable_json;
use crate::report::json::{add_cell, head, hex};

/// One object, with an entry for each overview and the layouts that go with it.
pub fn overview_json(
    profile: &Profile,
    summary: &Summary,
    warnings: &[String],
    overviews: &[(Overview<'_>, Vec<CostedLayout>)],
    limits: Limits,
) -> String {
    let events = overviews.iter().map(|(overview, layouts)| Entry { overview, limits }.event(profile, layouts));
    let mut object = head(profile, summary, warnings);
    object["estimate"] = overviews.iter().any(|(overview, _)| overview.cost == Cost::Time).into();
    object["line_size"] = line_size(profile.events().header()).into();
    object["events"] = events.collect();
    printable_json(&object) + "\n"
}

pub(crate) fn data_json(data: &Data) -> Value {
    json!({
        "kind": words::region_kind(data.kind),
        "name": data.name.as_deref(),
        "mapping": data.mapping.as_deref(),
        "through": data.through.as_deref(),
        "description": words::data(data),
    })
}

pub(crate) fn field_json(field: &TypeField) -> Value {
    json!({ "type": &*field.type_name, "field": (!field.name.is_empty()).then_some(&*field.name), "offset": field.offset })
}

struct Entry<'a> {
    overview: &'a Overview<'a>,
    limits: Limits,
}

impl Entry<'_> {
    /// The object, with a weight's figures added.
    fn weighed(&self, weight: Weight, mut object: Value) -> Value {
        object["samples"] = weight.samples.into();
        object["cost"] = weight.period.into();
        object["percent"] = weight.percent_of(self.overview.whole).into();
        object
    }

    fn list(&self, rows: impl Iterator<Item = (Weight, Value)>) -> Value {
        let is_shown = |(weight, _): &(Weight, Value)| weight.percent_of(self.overview.whole) >= self.limits.percent;
        rows.take(self.limits.rows).take_while(is_shown).map(|(weight, row)| self.weighed(weight, row)).collect()
    }

    fn event(&self, profile: &Profile, layouts: &[CostedLayout]) -> Value {
        let (overview, events) = (self.overview, profile.events());
        let names = overview.kind.weight_names(overview.levels.iter().any(|level| level.spreads[1].is_some()));
        let pages = overview.pages.iter().map(|page| {
            (page.weight, json!({ "address": hex(page.address), "size": page.size, "data": data_json(&page.data) }))
        });
        let nodes = overview.nodes.iter().map(|node| {
            (node.weight, json!({ "node": node.id, "from_other_nodes": self.weighed(node.from_elsewhere, json!({})) }))
        });
        let object = json!({
            "name": events.header().events().get(overview.event).map(|event| events.name(event)),
            "mechanism": words::mechanism(overview.kind.mechanism).0,
            "estimate": overview.cost == Cost::Time,
            "cost_unit": match overview.cost {
                Cost::Latency => "cycles",
                Cost::Time => "ns",
                Cost::Events => "events",
                Cost::Samples => "samples",
            },
            "other_samples": overview.other_samples,
            "threshold": overview.kind.threshold,
            "biases": words::biases(&overview.kind).collect::<Value>(),
            "levels": overview.levels.iter().map(|level| self.level(level, names)).collect::<Value>(),
            "code": self.code(&overview.all.code),
            "data": self.list(overview.data.iter().map(|(data, weight)| (*weight, data_json(data)))),
            "without_address": self.weighed(overview.unaddressed, json!({})),
            "fields": self.list(overview.fields.iter().map(|(field, weight)| (*weight, field_json(field)))),
            "unattributed": self.weighed(overview.untyped, json!({ "files_without_types": overview.files_without_types })),
            "layouts": layouts.iter().map(|layout| self.layout(layout)).collect::<Value>(),
            "pages": self.list(pages),
            "page_count": overview.page_count,
            "nodes": self.list(nodes),
            "tlb_misses": overview.tlb_misses.as_ref().map(|subset| self.subset(subset)),
            "locked": overview.locked.as_ref().map(|subset| self.subset(subset)),
        });
        self.weighed(overview.all.weight, object)
    }

    fn level(&self, level: &LevelCost, names: [&str; 3]) -> Value {
        let latencies = level.spreads.iter().zip(names).filter_map(|(spread, name)| {
            spread.map(|it| json!({ "name": name, "samples": it.samples, "median": it.median, "p99": it.tail }))
        });
        let object = json!({
            "operation": words::operation(level.operation),
            "level": words::level(level.level).0,
            "median": level.spreads[0].map(|spread| spread.median),
            "p99": level.spreads[0].map(|spread| spread.tail),
            "latencies": latencies.collect::<Value>(),
        });
        self.weighed(level.weight, object)
    }

    fn code(&self, code: &[Code<'_>]) -> Value {
        self.list(code.iter().map(|Code { line, function, weight, touched: (data, field), level }| {
            let mut object = serde_json::Map::new();
            add_cell(&mut object, "symbol", function);
            object.insert("srcline".into(), words::code(line, function).0.into());
            object.insert("data".into(), data_json(data));
            object.insert("field".into(), field.as_ref().map(field_json).into());
            object.insert("level".into(), words::level(*level).0.into());
            (*weight, object.into())
        }))
    }

    fn subset(&self, subset: &Subset<'_>) -> Value {
        self.weighed(subset.weight, json!({ "code": self.code(&subset.code) }))
    }

    fn layout(&self, layout: &CostedLayout) -> Value {
        let parts = layout.parts.iter().map(|part| {
            let (name, type_name) = part.member.as_ref().map(|(name, type_name)| (name, type_name)).unzip();
            let bits = part.bits.as_ref().map(|bits| [bits.start, bits.end]);
            let object = json!({
                "name": name, "type": type_name, "padding": name.is_none(),
                "offset": part.offset, "size": part.size, "depth": part.depth, "bits": bits,
            });
            self.weighed(part.weight, object)
        });
        self.weighed(
            layout.weight,
            json!({ "type": layout.name, "size": layout.size, "members": parts.collect::<Value>() }),
        )
    }
}
