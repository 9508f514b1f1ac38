//! `inject`, `buildid-cache`, `archive`, `data` and `kallsyms`.
