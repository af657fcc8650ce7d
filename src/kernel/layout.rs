//! What a type of OpenCL C is made of, and what its name alone says about that.

use super::{NumberKind, NumberType, ObjectType};

/// How a scalar, vector or struct lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeLayout {
    /// Its size in bytes.
    pub size: usize,
    /// The offset and type of each scalar in it, in order. Empty where a union may overlay them.
    /// Only those in the first KiB are listed, and a struct's integers all count as signed.
    pub scalars: Vec<(usize, NumberType)>,
    /// Whether it is `cfloat_t` or `cdouble_t`.
    pub is_complex: bool,
    /// Whether the integers that count as signed are so.
    pub(super) knows_signs: bool,
}

/// What a type's name stands for.
#[derive(Clone)]
pub(super) enum TypeInfo {
    Data(TypeLayout),
    Object(ObjectType),
    /// `void`, or a type that nothing could be learnt about.
    Anything,
}

impl TypeLayout {
    pub(super) fn of(number: NumberType) -> Self {
        let lane = |index| (index * number.width, NumberType { lanes: 1, ..number });
        Self {
            size: number.size(),
            scalars: (0..number.lanes).map(lane).collect(),
            is_complex: false,
            knows_signs: true,
        }
    }
}

/// The type of a parameter or of what it points to, from the name that the driver gives. `None` for
/// what is more than a name, such as a pointer to a pointer.
pub(super) fn element_name(type_name: &str) -> Option<String> {
    let name = type_name.strip_suffix('*').unwrap_or(type_name);
    // A pointer to rows points to their elements too.
    let name = name.split_once('[').map_or(name, |(element, _)| element);
    let is_qualifier = |word: &str| {
        matches!(word.trim_start_matches("__"), "global" | "constant" | "const" | "volatile")
    };
    let words: Vec<_> = name.split_whitespace().filter(|word| !is_qualifier(word)).collect();
    let is_name = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || c == '_');
    (!words.is_empty() && words.iter().all(is_name)).then(|| words.join(" "))
}

impl TypeInfo {
    /// What a name stands for, if that is the same in every program.
    pub(super) fn of_common(name: &str) -> Option<Self> {
        let complex = |width| {
            let pair = NumberType { kind: NumberKind::Float, width, lanes: 2 };
            TypeLayout { is_complex: true, ..TypeLayout::of(pair) }
        };
        Some(Self::Data(match name {
            "void" => return Some(Self::Anything),
            "cfloat_t" => complex(4),
            "cdouble_t" => complex(8),
            "atomic_flag" => TypeLayout::of(NumberType::parse("int")?),
            _ => TypeLayout::of(NumberType::parse(name.strip_prefix("atomic_").unwrap_or(name))?),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_compilers_spell_them() {
        for (spelled, name) in [
            ("float4*", Some("float4")),
            ("struct body *", Some("struct body")),
            ("__global float[3]*", Some("float")),
            ("const unsigned int", Some("unsigned int")),
            ("__global int**", None),
            ("struct (unnamed at a.cl:1:1)", None),
        ] {
            assert_eq!(element_name(spelled).as_deref(), name, "{spelled}");
        }
    }
}
