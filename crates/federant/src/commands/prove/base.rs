//! A set-up as it was at another commit.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use federant_core::reading::Reading;
use tempfile::TempDir;

use crate::inputs::ReadOptions;

/// Outside the folders that hold Terraform, only these are unpacked: a repository can be large.
const DATA: &[&str] =
    &["cel", "csv", "json", "pem", "tfvars", "tftpl", "tpl", "txt", "xml", "yaml", "yml"];

/// What is read from a folder even if git ignores it.
const READ: &[&str] = &["json", "tf", "tfvars", "tofu", "yaml", "yml"];

/// The files of one commit, in a temporary folder. The repository itself is not touched.
pub(super) struct Base {
    reference: String,
    root: PathBuf,
    scratch: TempDir,
}

impl Base {
    /// `paths` must all lie in one repository.
    pub(super) fn unpack(reference: &str, paths: &[PathBuf]) -> anyhow::Result<Self> {
        if paths.iter().any(|path| path.to_str().and_then(federant_live::projects_in).is_some()) {
            bail!(
                "a live project has no commits; for drift, run `federant diff FOLDER gcp://PROJECT`"
            );
        }
        let paths = paths.iter().map(|path| {
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
        });
        let paths: Vec<PathBuf> = paths.collect::<Result<_, _>>()?;
        let inside = paths.first().and_then(|path| path.ancestors().find(|path| path.is_dir()));
        let root = run(
            Command::new("git")
                .current_dir(inside.unwrap_or(Path::new(".")))
                .args(["rev-parse", "--show-toplevel"]),
            "",
        );
        let root = Path::new(
            root.context("`--base` needs a git repository")?.trim_end_matches(['\r', '\n']),
        )
        .canonicalize()?;
        if let Some(outside) = paths.iter().find(|path| !path.starts_with(&root)) {
            bail!("{} is not in the repository {}", outside.display(), root.display());
        }
        let base = Self { reference: reference.to_owned(), root, scratch: TempDir::new()? };
        // This marks how far `file()` may reach, and holds the index that says what is tracked.
        std::fs::create_dir_all(base.tree().join(".git"))?;
        let folders = base.unpack_tracked(&paths)?;
        base.copy_ignored(&folders)?;
        Ok(base)
    }

    /// The set-up at the commit, and as it is now. What the commit lacks counts as empty.
    pub(super) fn read(
        &self,
        options: &ReadOptions,
        paths: &[PathBuf],
    ) -> anyhow::Result<(Reading, Reading)> {
        let both = options.read_with_earlier(paths, |path| {
            let path = path.canonicalize().ok()?;
            let Ok(inside) = path.strip_prefix(&self.root) else { return Some(path) };
            let copy = self.tree().join(inside);
            let is_ignored = || {
                path.is_file()
                    && run(self.git().args(["check-ignore", "--"]).arg(&path), "").is_ok()
            };
            if copy.exists() { Some(copy) } else { is_ignored().then_some(path) }
        });
        // If the present version can be read, the fault lies with the commit.
        both.map_err(|error| match options.read_all(paths, &[]) {
            Ok(_) => {
                error.context(format!("cannot read the set-up as it was at `{}`", self.reference))
            }
            Err(present) => present,
        })
    }

    /// `text`, with the unpacked files named as git names them.
    pub(super) fn relabel(&self, text: &str) -> String {
        text.replace(&self.tree().join("").display().to_string(), &format!("{}:", self.reference))
    }

    /// Gives the folders that were named or hold Terraform, relative to the repository.
    fn unpack_tracked(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        let indexed = || {
            let mut git = self.git();
            git.env("GIT_INDEX_FILE", self.tree().join(".git/index"))
                .env("GIT_LFS_SKIP_SMUDGE", "1");
            git
        };
        run(
            indexed().args([
                "read-tree",
                "--no-sparse-checkout",
                "--end-of-options",
                &self.reference,
            ]),
            "",
        )
        .with_context(|| {
            format!("cannot read `{}`; a shallow clone may have to fetch it first", self.reference)
        })?;
        let files = run(indexed().args(["ls-files", "-z"]), "")?;
        let files = || files.split_terminator('\0');
        let modules = files().filter(|name| {
            [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|end| name.ends_with(end))
        });
        let folders: HashSet<&Path> = (modules.filter_map(|name| Path::new(name).parent()))
            .chain(paths.iter().filter_map(|path| path.strip_prefix(&self.root).ok()))
            .collect();
        let is_wanted = |name: &&str| {
            let path = Path::new(name);
            // Without an extension, it may be a link to a folder.
            path.extension().is_none_or(|extension| DATA.iter().any(|data| extension == *data))
                || path.ancestors().any(|folder| folders.contains(folder))
        };
        let wanted: String = files().filter(is_wanted).flat_map(|name| [name, "\0"]).collect();
        run(
            indexed()
                .args(["checkout-index", "-z", "--stdin", "--prefix"])
                .arg(self.tree().join("")),
            &wanted,
        )?;
        Ok(folders.into_iter().map(Path::to_owned).collect())
    }

    /// Variables, overrides, exports and downloaded modules that git ignores belong to both
    /// versions alike.
    fn copy_ignored(&self, folders: &[PathBuf]) -> anyhow::Result<()> {
        let mut untracked = String::new();
        for folder in folders.iter().filter(|folder| self.tree().join(folder).is_dir()) {
            let (now, then) = (self.root.join(folder), self.tree().join(folder));
            copy_missing(&now.join(".terraform/modules"), &then.join(".terraform/modules"))?;
            for entry in now.read_dir().into_iter().flatten() {
                let path = folder.join(entry?.file_name());
                let is_read =
                    path.extension().is_some_and(|it| READ.iter().any(|read| it == *read));
                if is_read && !self.tree().join(&path).exists() {
                    untracked.extend(["./", &path.to_string_lossy(), "\0"]);
                }
            }
        }
        // It fails if none of them is ignored.
        let ignored = run(self.git().args(["check-ignore", "-z", "--stdin"]), &untracked);
        for name in ignored.unwrap_or_default().split_terminator('\0') {
            copy_missing(&self.root.join(name), &self.tree().join(name))?;
        }
        Ok(())
    }

    fn tree(&self) -> PathBuf {
        self.scratch.path().join("tree")
    }

    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root);
        git
    }
}

/// Copies a file or a folder, unless the commit has something there, such as a link that leads out.
fn copy_missing(from: &Path, to: &Path) -> std::io::Result<()> {
    let is_taken = to.symlink_metadata().is_ok() || to.parent().is_some_and(Path::is_symlink);
    if is_taken || from.ends_with(".git") {
        Ok(())
    } else if from.is_dir() && !from.is_symlink() {
        std::fs::create_dir_all(to)?;
        from.read_dir()?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_missing(&from.join(&name), &to.join(&name))
        })
    } else if from.is_file() {
        std::fs::copy(from, to).map(drop)
    } else {
        Ok(())
    }
}

fn run(git: &mut Command, input: &str) -> anyhow::Result<String> {
    let git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().context("cannot run `git`")?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
