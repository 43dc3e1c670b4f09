//! Fetches ROCm's headers and device libraries from Debian, into a per-user folder. Nothing is installed.

use super::rocm::{Rocm, user_folder};
use super::{LLVM_VERSION, Toolchain, joined, run};
use crate::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Debian 12's own HIP is too old. Headers and bitcode from a later suite work anywhere.
const SUITE: &str = "forky";
const PACKAGES: &[&str] = &[
    "libamdhip64-dev",
    "libhipcub-dev",
    "librocprim-dev",
    "librocthrust-dev",
    "libhipblas-dev",
    "libhipblas-common-dev",
    // The peer in the benchmarks.
    "hipify-perl",
];
/// Debian has these in the next suite, or not at all. A port that needs one says so if it is missing.
const NEXT_SUITE: &str = "sid";
const LIBRARIES: &[&str] = &["libhipfft-dev", "libhipsolver-dev", "libhipsparse-dev", "librccl-dev"];
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Does nothing if the toolchain is complete already.
pub fn setup(mut say: impl FnMut(&str)) -> Result<Toolchain, Error> {
    Toolchain::find_llvm()?;
    if Rocm::find().is_err() && std::env::var_os("ROCM_PATH").is_none_or(|root| root.is_empty()) {
        let folder = user_folder().ok_or(Error::Usage("set HOME or XDG_DATA_HOME".to_owned()))?;
        say(&format!("fetching ROCm's headers and device libraries into {}", folder.display()));
        fetch(&folder)?;
    }
    Toolchain::find()
}

fn fetch(folder: &Path) -> Result<(), Error> {
    let parent = folder.parent().unwrap_or(folder);
    let work =
        fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(Error::io(parent))?;
    let work = work.path();
    fs::create_dir_all(work.join("lists/partial")).map_err(Error::io(work))?;
    let mirror = debian_mirror()?;
    let apt = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.current_dir(work).args(["-oDir::Etc::SourceParts=/dev/null", "-oAcquire::Retries=3"]);
        command.arg(joined("-oDir::Etc::SourceList=", &work.join("sources.list")));
        command.arg(joined("-oDir::State::Lists=", &work.join("lists"))).arg(joined("-oDir::Cache=", work));
        let output = run(command.args(arguments)).map_err(Error::Tool)?;
        Ok::<_, Error>(String::from_utf8_lossy(&output.bytes).into_owned())
    };
    let open = |suite: &str| {
        let source = format!("deb [signed-by={KEYRING} target=Packages] {mirror} {suite} main\n");
        fs::write(work.join("sources.list"), source).map_err(Error::io(work))?;
        apt("apt-get", &["update", "--error-on=any"])
    };
    open(SUITE)?;
    let libraries = newest_device_libraries(&apt("apt-cache", &["pkgnames", "rocm-device-libs"])?)?;
    apt("apt-get", &[&["download", &libraries], PACKAGES].concat())?;
    let release = major_version(&apt("apt-cache", &["show", PACKAGES[0]])?);
    if open(NEXT_SUITE).is_ok() {
        for library in LIBRARIES {
            if apt("apt-cache", &["show", library]).is_ok_and(|record| major_version(&record) == release) {
                apt("apt-get", &["download", library])?;
            }
        }
    }
    for entry in fs::read_dir(work).map_err(Error::io(work))?.flatten() {
        if entry.path().extension().is_some_and(|ending| ending == "deb") {
            run(Command::new("dpkg").arg("-x").arg(entry.path()).arg(work.join("root")))
                .map_err(Error::Tool)?;
        }
    }
    let unpacked = work.join("root/usr");
    Rocm::at(&unpacked).map_err(|part| Error::Tool(format!("Debian's packages do not hold {part}")))?;
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(Error::io(folder))?;
    }
    fs::rename(unpacked, folder).map_err(Error::io(folder))
}

/// `record` is what apt shows of a package. Debian gives each of ROCm's the number of the release.
fn major_version(record: &str) -> Option<u32> {
    record.lines().find_map(|line| line.strip_prefix("Version: ")?.split('.').next()?.parse().ok())
}

/// The mirror that the system's own packages come from.
fn debian_mirror() -> Result<String, Error> {
    let query = |filter: &[&str]| {
        let mut command = Command::new("apt-get");
        let output = run(command.args(["indextargets", "--format", "$(REPO_URI)"]).args(filter)).ok()?;
        let mirrors = String::from_utf8_lossy(&output.bytes).into_owned();
        let is_debian = |mirror: &&str| filter[0].starts_with("Label") || mirror.ends_with("/debian/");
        mirrors.lines().find(is_debian).map(str::to_owned)
    };
    // Labels are known only after `apt-get update`.
    query(&["Label: Debian"]).or_else(|| query(&["--no-release-info"])).ok_or_else(|| {
        Error::Tool("apt names no Debian mirror; install ROCm 6 or 7 and set ROCM_PATH instead".to_owned())
    })
}

/// LLVM reads the bitcode of earlier versions, but not of later ones.
fn newest_device_libraries(packages: &str) -> Result<String, Error> {
    let versions =
        packages.lines().filter_map(|name| name.strip_prefix("rocm-device-libs-")?.parse::<u32>().ok());
    let newest = versions.filter(|&version| version <= LLVM_VERSION).max();
    newest.map(|version| format!("rocm-device-libs-{version}")).ok_or_else(|| {
        Error::Tool(format!("Debian {SUITE} has no device libraries that LLVM {LLVM_VERSION} reads"))
    })
}

#[cfg(test)]
mod tests {
    use super::newest_device_libraries;

    #[test]
    fn device_libraries_of_a_later_llvm_are_passed_over() {
        let offered = "rocm-device-libs-17\nrocm-device-libs-23\nrocm-device-libs-21\nrocm-device-libs\n";
        assert_eq!(newest_device_libraries(offered).unwrap(), "rocm-device-libs-21");
        assert!(newest_device_libraries("rocm-device-libs-23").is_err());
    }
}
