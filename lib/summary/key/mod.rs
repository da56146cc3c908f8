//! Keys to group by.
