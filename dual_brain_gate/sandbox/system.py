"""What all sandboxes let a command see."""

# Programs and libraries, and no more of /etc than they need: it also holds keys and registry passwords.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release")),
    *(f"/etc/{name}" for name in ("passwd", "group", "hosts", "nsswitch.conf", "services", "protocols")),
    *(f"/etc/{name}" for name in ("localtime", "timezone", "mime.types", "ssl/certs", "ssl/openssl.cnf")),
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
NOBODY = 65534
