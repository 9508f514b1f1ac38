//! Which thread had which name and mappings when.
