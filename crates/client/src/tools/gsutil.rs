//! gsutil takes credentials only from its boto file, and without any it goes on anonymously.
//!
//! It is given a credential file even where there is a metadata server, since part of its code has
//! the real server's address built in.

use std::path::{Path, PathBuf};
use std::{env, io};

use indexmap::IndexMap;

use crate::text_file::read_file;
use crate::{private_file, variable};

pub(super) const FILE_VARIABLE: &str = "BOTO_CONFIG";

/// The settings that would give gsutil another identity, each with its section.
const LOGINS: [(&str, &str); 6] = [
    ("Credentials", "gs_oauth2_refresh_token"),
    ("Credentials", "gs_service_key_file"),
    ("Credentials", "gs_access_key_id"),
    ("Credentials", "gs_secret_access_key"),
    ("Credentials", "gs_external_account_authorized_user_file"),
    ("GoogleCompute", "service_account"),
];

/// Writes a boto file in `folder`. It keeps the user's settings, such as an encryption key.
pub(super) fn configure(folder: &Path, credential_file: &Path) -> io::Result<PathBuf> {
    let mut settings = Settings::default();
    for text in users_files().iter().filter_map(|file| read_file(file).ok()) {
        settings.read(&text);
    }
    for (section, name) in LOGINS {
        settings.section(section).shift_remove(name);
    }
    // Python's reader takes a single `%` as the start of a reference.
    let literal = |path: &Path| path.to_string_lossy().replace('%', "%%");
    settings.set("Credentials", "gs_external_account_file", &literal(credential_file));
    settings.set("GSUtil", "state_dir", &literal(&folder.join("gsutil")));
    // Its code for the XML API cannot use a credential file.
    settings.set("GSUtil", "prefer_api", "json");

    let file = folder.join("boto");
    private_file::write(&file, &settings.text())?;
    Ok(file)
}

/// The files that gsutil would read, of which a later one overrides an earlier one.
fn users_files() -> Vec<PathBuf> {
    let files = match (variable(FILE_VARIABLE), variable("BOTO_PATH")) {
        (Some(file), _) => vec![file.into()],
        (None, Some(list)) => env::split_paths(&list).collect(),
        (None, None) => vec!["/etc/boto.cfg".into(), "~/.boto".into()],
    };
    let expanded = |file: PathBuf| match file.strip_prefix("~") {
        Ok(rest) => Some(env::home_dir()?.join(rest)),
        Err(_) => Some(file),
    };
    files.into_iter().filter_map(expanded).collect()
}

/// The values of an INI file by section and name, as Python's `configparser` reads them.
#[derive(Default)]
struct Settings(IndexMap<String, IndexMap<String, String>>);

impl Settings {
    fn section(&mut self, name: &str) -> &mut IndexMap<String, String> {
        self.0.entry(name.to_owned()).or_default()
    }

    fn set(&mut self, section: &str, name: &str, value: &str) {
        self.section(section).insert(name.to_owned(), value.to_owned());
    }

    fn read(&mut self, text: &str) {
        let mut section = "DEFAULT";
        // The last setting's name and indentation. A line that is indented further continues it.
        let mut open: Option<(String, usize)> = None;
        for line in text.lines() {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            if content.is_empty() || content.starts_with(['#', ';']) {
                continue;
            }
            if let Some((name, _)) = open.as_ref().filter(|(_, first)| indent > *first) {
                self.section(section).entry(name.clone()).or_default().extend(["\n  ", content]);
            } else if let Some((name, _)) =
                content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
            {
                (section, open) = (name, None);
            } else if let Some((name, value)) = content.split_once(['=', ':']) {
                let name = name.trim().to_lowercase();
                self.set(section, &name, value.trim());
                open = Some((name, indent));
            }
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (section, values) in self.0.iter().filter(|(_, values)| !values.is_empty()) {
            text += &format!("[{section}]\n");
            text.extend(values.iter().map(|(name, value)| format!("{name} = {value}\n")));
        }
        text
    }
}
