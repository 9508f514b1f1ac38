//! System calls as text, and their summaries.
