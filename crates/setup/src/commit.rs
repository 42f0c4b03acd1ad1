//! A set-up as it was at another commit.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::inputs::{Assignment, Input};

/// Outside the folders that are named or hold Terraform, only these are unpacked.
const DATA: &[&str] =
    &["cel", "csv", "json", "pem", "tfvars", "tftpl", "tpl", "txt", "xml", "yaml", "yml"];

/// What is read from a folder even if git ignores it.
const READ: &[&str] = &["json", "tf", "tfvars", "tofu", "yaml", "yml"];

#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error("cannot read {}", .0.display())]
    Unreadable(PathBuf, #[source] io::Error),
    #[error("`--base` needs a git repository")]
    NoRepository(#[source] Box<Self>),
    #[error("{} is not in the repository {}", .path.display(), .root.display())]
    Outside { path: PathBuf, root: PathBuf },
    #[error("cannot read `{0}`; a shallow clone may have to fetch it first")]
    Reference(String, #[source] Box<Self>),
    #[error("cannot run `git`")]
    NoGit(#[source] io::Error),
    #[error("git: {0}")]
    Git(String),
    #[error(transparent)]
    System(#[from] io::Error),
}

/// The files of one commit, in a temporary folder. The repository itself is not touched.
pub struct Commit {
    reference: String,
    root: PathBuf,
    scratch: TempDir,
}

impl Commit {
    /// `paths` must all lie in one repository.
    pub fn unpack(reference: &str, paths: &[PathBuf]) -> Result<Self, CommitError> {
        let paths = paths.iter().map(|path| {
            path.canonicalize().map_err(|error| CommitError::Unreadable(path.clone(), error))
        });
        let paths: Vec<PathBuf> = paths.collect::<Result<_, _>>()?;
        let inside = paths.first().and_then(|path| path.ancestors().find(|path| path.is_dir()));
        let mut git = Command::new("git");
        git.current_dir(inside.unwrap_or(Path::new("."))).args(["rev-parse", "--show-toplevel"]);
        let root = run(&mut git, "").map_err(|error| CommitError::NoRepository(error.into()))?;
        let root = Path::new(root.trim_end_matches(['\r', '\n'])).canonicalize()?;
        if let Some(path) = paths.iter().find(|path| !path.starts_with(&root)) {
            return Err(CommitError::Outside { path: path.clone(), root });
        }
        let commit = Self { reference: reference.to_owned(), root, scratch: TempDir::new()? };
        // This marks how far `file()` may reach, and holds the index that says what is tracked.
        std::fs::create_dir_all(commit.tree().join(".git"))?;
        let folders = commit.unpack_tracked(&paths)?;
        commit.copy_ignored(&folders)?;
        Ok(commit)
    }

    pub fn reference(&self) -> &str {
        &self.reference
    }

    /// An input as it was at this commit. What the commit lacks counts as empty.
    pub fn version_of(&self, input: &Input) -> Input {
        let variables = input.variables.iter().filter_map(|assignment| match assignment {
            Assignment::File(file) => self.copy_of(file).map(Assignment::File),
            Assignment::Value { .. } => Some(assignment.clone()),
        });
        let path = self.copy_of(&input.path);
        Input {
            is_absent: path.is_none(),
            path: path.unwrap_or_default(),
            variables: variables.collect(),
            ..input.clone()
        }
    }

    /// A file that git ignores, or that lies outside the repository, belongs to both versions.
    fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        let path = path.canonicalize().ok()?;
        let Ok(inside) = path.strip_prefix(&self.root) else { return Some(path) };
        let copy = self.tree().join(inside);
        if copy.exists() {
            return Some(copy);
        }
        let is_ignored =
            path.is_file() && run(self.git().args(["check-ignore", "--"]).arg(&path), "").is_ok();
        is_ignored.then_some(path)
    }

    /// `text`, with the unpacked files named as git names them.
    pub fn relabel(&self, text: &str) -> String {
        text.replace(&self.tree().join("").display().to_string(), &format!("{}:", self.reference))
    }

    /// Gives the folders that were named or hold Terraform, relative to the repository.
    fn unpack_tracked(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>, CommitError> {
        let indexed = || {
            let mut git = self.git();
            git.env("GIT_INDEX_FILE", self.tree().join(".git/index"))
                .env("GIT_LFS_SKIP_SMUDGE", "1");
            git
        };
        let read_tree = ["read-tree", "--no-sparse-checkout", "--end-of-options", &self.reference];
        run(indexed().args(read_tree), "")
            .map_err(|error| CommitError::Reference(self.reference.clone(), error.into()))?;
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
    fn copy_ignored(&self, folders: &[PathBuf]) -> io::Result<()> {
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
fn copy_missing(from: &Path, to: &Path) -> io::Result<()> {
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

fn run(git: &mut Command, input: &str) -> Result<String, CommitError> {
    let git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(CommitError::NoGit)?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        return Err(CommitError::Git(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
