//! Reads the history that each host keeps, as steps.
