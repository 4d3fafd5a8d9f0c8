"""Governed schedules that call actors every so many blocks."""
