"""Height timers and state watches: records, calendar, lifecycle and policies."""
