//! A JSON string that is borrowed where it can be, and never fails to decode.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, de};

/// A text field. Absent, `null` and `""` all read as empty.
///
/// Hosts cut strings in the middle of an emoji, which leaves a lone surrogate.
/// That becomes U+FFFD here and does not cost the whole record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct Text<'a>(Cow<'a, str>);

impl Text<'_> {
    /// Whether the field has no value.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value, if there is one.
    pub fn present(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.0.to_string())
    }

    /// A copy that outlives the bytes it was read from.
    pub fn into_owned(self) -> Text<'static> {
        Text(Cow::Owned(self.0.into_owned()))
    }
}

impl From<Text<'_>> for String {
    fn from(text: Text<'_>) -> Self {
        text.0.into_owned()
    }
}

impl Deref for Text<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Text(Cow::Borrowed(text))
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Text(Cow::Owned(text))
    }
}

impl From<Option<String>> for Text<'_> {
    fn from(text: Option<String>) -> Self {
        text.unwrap_or_default().into()
    }
}

impl From<&Path> for Text<'_> {
    fn from(path: &Path) -> Self {
        path.to_string_lossy().into_owned().into()
    }
}

/// Bytes as text, with a replacement character for each invalid byte.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times quicker than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// `path` below `root`, if it is there.
pub fn relative<'p>(path: &'p str, root: &str) -> Option<&'p str> {
    let below = path.strip_prefix(root.strip_suffix('/').unwrap_or(root))?.strip_prefix('/')?;
    Some(below.trim_start_matches('/')).filter(|_| !root.is_empty())
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_option(Lossy)
    }
}

struct Lossy;

impl<'de> de::Visitor<'de> for Lossy {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Text::default())
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Self::Value, D::Error> {
        inner.deserialize_bytes(self)
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(Text(lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(lossy(bytes).into_owned().into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }
}
