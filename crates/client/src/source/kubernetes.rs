//! Service account tokens that a pod has had projected for an audience of its choice.

use std::fs;
use std::path::{Path, PathBuf};

use super::kind::Source;
use super::search::{Look, Search};
use crate::config::Format;
use crate::environment::is_set;
use crate::text_file::read_file;

const SIGN: &str = "KUBERNETES_SERVICE_HOST";

/// Where Kubernetes' and Google's guides mount such tokens.
const USUAL_FOLDERS: [&str; 2] = ["/var/run/secrets", "/var/run/service-account"];

/// The token in here lets its holder act as the pod at the API server, whatever else its `aud` names.
const API_SERVER_FOLDER: &str = "kubernetes.io";

/// As deep as `/var/run/secrets/VENDOR/serviceaccount/token`.
const MAX_DEPTH: usize = 3;
const MAX_TOKEN_BYTES: u64 = 64 << 10;

/// `path` is the token's file, or a folder to search in place of the usual ones.
pub(super) fn projected_token(search: &Search<'_>, path: Option<&str>) -> Look {
    let folders = match path {
        Some(file) if !Path::new(file).is_dir() => {
            return Look::Found(Source::file(file.into(), Format::Text));
        }
        Some(folder) => vec![folder],
        None => USUAL_FOLDERS.to_vec(),
    };
    let fits = |file: &PathBuf| read_file(file).is_ok_and(|token| search.is_audience_of(&token));
    let mut files = folders.iter().flat_map(|folder| small_files(Path::new(folder), MAX_DEPTH));
    match files.find(fits) {
        Some(file) => Look::Found(Source::file(file, Format::Text)),
        None => Look::Absent {
            is_likely: is_set(SIGN),
            advice: format!(
                "no token under {} is for this provider; project a `serviceAccountToken` there \
                 with `audience: {}`",
                folders.join(" or "),
                search.advised_audience()
            ),
        },
    }
}

fn small_files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    // The kubelet's `..2027_01_02` folders vanish at each rotation. The links beside them last.
    let lasting = entries.filter(|entry| {
        let name = entry.file_name();
        name != API_SERVER_FOLDER && !name.as_encoded_bytes().starts_with(b"..")
    });
    let mut paths: Vec<PathBuf> = lasting.map(|entry| entry.path()).collect();
    paths.sort_unstable();
    let files_of = |path: PathBuf| match fs::metadata(&path) {
        Ok(found) if found.is_dir() && depth > 1 => small_files(&path, depth - 1),
        Ok(found) if found.is_file() && found.len() <= MAX_TOKEN_BYTES => vec![path],
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(files_of).collect()
}
