"""Follows another scheduler's decisions, and judges each by Berth's rules."""
