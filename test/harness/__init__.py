"""What the tests share: paths, a real target, real fio."""
