//! Machine instructions, as far as they tell which memory is touched.
