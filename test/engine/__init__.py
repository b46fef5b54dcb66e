"""The engine under real fio. `make test-fio` runs these with other versions of fio."""
