//! What a recording says of itself: its header, events, build ids and record counts.
