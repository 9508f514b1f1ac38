//! Copying recordings with build ids or JIT-compiled code added.
