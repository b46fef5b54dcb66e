"""Tests written once and run over every transport and target: on loopback, and in the guest."""
