"""The test guest's equipment, and the tests that make sense only there. See `make test-vm`."""
