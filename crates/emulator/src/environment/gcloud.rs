//! A gcloud configuration in which the admin has logged in.
//!
//! Every way of handing gcloud a token outranks `gcloud auth login --cred-file`, which would then
//! seem to work while the admin made all the calls. So the admin goes into gcloud's own store of
//! accounts, a SQLite file of one row.

use serde_json::Value;

use crate::folder::{Folder, GCLOUD};
use crate::{ADMIN_EMAIL, Error};

const PAGE_BYTES: usize = 1024;
const TABLE_PAGE: u8 = 13;
const INDEX_PAGE: u8 = 10;

/// Where nothing has ever named a project.
const USUAL_PROJECT: &str = "demo-project";

/// Returns the default project. What gcloud has changed since an earlier start stays as it is,
/// unless that project is now another.
pub(super) fn prepare(
    folder: &Folder,
    admin: &Value,
    project: Option<&str>,
) -> Result<String, Error> {
    let accounts = format!("{GCLOUD}/credentials.db");
    if !folder.path(&accounts).exists() {
        let mut admin = admin.clone();
        if let Some(fields) = admin.as_object_mut() {
            fields.insert("token_uri".to_owned(), "https://oauth2.googleapis.com/token".into());
        }
        folder.write(&accounts, account_store(&admin.to_string()))?;
    }
    let (settings, last) =
        (format!("{GCLOUD}/configurations/config_default"), format!("{GCLOUD}/federant-project"));
    let earlier = folder.read(&last)?;
    let project = project.or(earlier.as_deref()).unwrap_or(USUAL_PROJECT);
    if earlier.as_deref() != Some(project) {
        folder
            .write(&settings, format!("[core]\naccount = {ADMIN_EMAIL}\nproject = {project}\n"))?;
        // Without this file, gcloud empties the configuration.
        folder.write(&format!("{GCLOUD}/active_config"), "default")?;
        folder.write(&last, project)?;
    }
    Ok(project.to_owned())
}

/// The three pages of the schema, the table and its primary key: <https://sqlite.org/fileformat.html>.
fn account_store(credential: &str) -> Vec<u8> {
    use Field::{Null, Small, Text};
    let mut header = b"SQLite format 3\0\x04\x00\x01\x01\x00\x40\x20\x20".to_vec();
    header.resize(100, 0);
    // The schema's format is 4, and text is UTF-8.
    header.splice(47..48, [4]);
    header.splice(59..60, [1]);

    let table = "credentials";
    let definition = "CREATE TABLE \"credentials\" (account_id TEXT PRIMARY KEY, value BLOB)";
    let index = "sqlite_autoindex_credentials_1";
    let schema = [
        cell(Some(1), &[Text("table"), Text(table), Text(table), Small(2), Text(definition)]),
        cell(Some(2), &[Text("index"), Text(index), Text(table), Small(3), Null]),
    ];
    [
        page(header, TABLE_PAGE, &schema),
        page(Vec::new(), TABLE_PAGE, &[cell(Some(1), &[Text(ADMIN_EMAIL), Text(credential)])]),
        page(Vec::new(), INDEX_PAGE, &[cell(None, &[Text(ADMIN_EMAIL), Small(1)])]),
    ]
    .concat()
}

enum Field<'a> {
    Null,
    Small(u8),
    Text(&'a str),
}

fn cell(row: Option<u8>, fields: &[Field<'_>]) -> Vec<u8> {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    for field in fields {
        let (serial_type, bytes) = match field {
            Field::Null => (0, &[][..]),
            Field::Small(number) => (1, std::slice::from_ref(number)),
            Field::Text(text) => (13 + 2 * text.len(), text.as_bytes()),
        };
        types.extend(varint(serial_type));
        values.extend(bytes);
    }
    let record = [varint(types.len() + 1), types, values].concat();
    [varint(record.len()), Vec::from_iter(row), record].concat()
}

/// The cells are constant but for a token of fixed length, and fill a third of a page.
fn page(mut page: Vec<u8>, kind: u8, cells: &[Vec<u8>]) -> Vec<u8> {
    let two_bytes = |number: usize| (number as u16).to_be_bytes();
    let start = PAGE_BYTES - cells.concat().len();
    page.extend([&[kind, 0, 0][..], &two_bytes(cells.len()), &two_bytes(start), &[0]].concat());
    cells.iter().fold(start, |offset, cell| {
        page.extend(two_bytes(offset));
        offset + cell.len()
    });
    page.resize(start, 0);
    page.extend(cells.concat());
    page
}

/// For numbers below 2^14.
fn varint(number: usize) -> Vec<u8> {
    match (number >> 7, (number & 0x7f) as u8) {
        (0, low) => vec![low],
        (high, low) => vec![0x80 | high as u8, low],
    }
}
