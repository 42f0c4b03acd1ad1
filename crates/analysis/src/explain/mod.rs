//! Why one request is allowed or refused, and the narrowest fix.
