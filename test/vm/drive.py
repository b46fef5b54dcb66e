"""The guest's emulated NVMe drive: 256 MiB in 512-byte blocks."""

from contextlib import contextmanager
from pathlib import Path

from harness.process import wait_until
from vm import guest

ADDRESS = "0000:00:10.0"
PCI = Path("/sys/bus/pci/devices", ADDRESS)


@contextmanager
def bound_to(driver):
    """`nvme` gives the drive to the kernel, `uio_pci_generic` to SPDK."""
    guest.write(PCI / "driver_override", driver)
    guest.load_modules(driver)
    guest.write("/sys/bus/pci/drivers_probe", ADDRESS)
    try:
        yield
    finally:
        guest.write(PCI / "driver/unbind", ADDRESS)


@contextmanager
def block_device():
    def find():
        devices = [Path("/dev", one.name) for one in PCI.glob("nvme/nvme*/nvme*n1")]
        return next((device for device in devices if device.exists()), None)

    with bound_to("nvme"):
        yield wait_until(find, "the drive's block device")
