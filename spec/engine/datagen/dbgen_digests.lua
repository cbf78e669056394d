-- Digests of the files that the TPC's dbgen 2.14.0 writes.
return {
  -- SHA-256 of each file.
  files = {
    ["0.01"] = {
      customer = "6b690cce995cb715861ebf2c77aa02c61406e3a0ddcd3326d1ecfa969b9163f8",
      lineitem = "ee411d23efcd2943ef70489799e37dfc24543dbd03b461a88e16fd82a95765e4",
      nation = "66f96949939fa8fdf1c4ffed1e5f6c2842fe11a14b51fdc6ed1e17460031e8c5",
      orders = "07cc8b362fda6d0b503c4d6c5d228817548e0688a3b21b590c52bb47b7b79c0f",
      part = "896e14465325110dd9cf05a16972028a58be0010959262176ecd97f4db1702f8",
      partsupp = "5947b5ebab042b49148f82c1324ad122f7e0d98cfadcbef12da0a5e239e09e79",
      region = "6022658d673924389b54dcb70fa8c3d6da1b0d7afa3c1c017bab62a019df404f",
      supplier = "9dc1002ee774699a092ed83ba278caf466d62a15d7e35bb6ed9293475528734b",
    },
    ["0.1"] = {
      customer = "952d7f4ee8787657c94e488aae78524439f904fde9113382943ced58ba7895fa",
      lineitem = "6fe51474be8c04e04737c83f1cea2feaf3179e4f3bd6ba08c5065928d96ee60b",
      nation = "66f96949939fa8fdf1c4ffed1e5f6c2842fe11a14b51fdc6ed1e17460031e8c5",
      orders = "5e9fabe33d7f15596225a00da871f8c18b3da76f515c91119840c7115c50d101",
      part = "f262984f0a5063d20b2aff651c5ac8ca1eea182b3ee75b6a5dab3854eb471997",
      partsupp = "9a50586162af988723fa2c64969454ca34840e9a602bb9fbc974b9c3808f6620",
      region = "6022658d673924389b54dcb70fa8c3d6da1b0d7afa3c1c017bab62a019df404f",
      supplier = "75d5d11bd57607c5386295e74bb8edec4af5dd08d43c5831b67c224473be9a08",
    },
    ["1"] = {
      customer = "4483680548a965833877c911ed43e795f4d3543c7a3f7d1dba9ccb24ea5989d6",
      lineitem = "96d555e07a1ae8cf5196387d9edd9427f9af70c56fa5f4b18affee5555ddb184",
      nation = "66f96949939fa8fdf1c4ffed1e5f6c2842fe11a14b51fdc6ed1e17460031e8c5",
      orders = "8709061d7bbc81932356fdfc664f8d582252747c2d7e204ae6d3cde624586357",
      part = "f0e4ccdfb5f6d19428ce54f9c84b17037d20f00ac8d2b2272c8d43b18a0b4880",
      partsupp = "43c37f99918f06d4de6b99b05c0a28d5c46f71d66424cffcc595cb059a499254",
      region = "6022658d673924389b54dcb70fa8c3d6da1b0d7afa3c1c017bab62a019df404f",
      supplier = "9b99cf155974e6db8773970b40746bfccfa64fa078169574165f3e19e2158391",
    },
  },
  -- SHA-256 of all eight files, joined in the order of their names.
  folders = {
    ["0.0005"] = "3ceecfba14127d28e9b1a83241915e1aa50eec04ba5befb1696c90f15bb64e92",
    ["0.001"] = "e598723d2e713d393a88559dfede0302cf490e1bb98375a616d7c26cebbff3b0",
    ["0.0157"] = "57575b4536a95f93042067a06cc0d5bd91ef74f67aafe6bb68aed67ce8dad683",
    ["0.029"] = "90df2eac4de38d67201205f2657fe891084496382b7d778fffc508a1b625b62c",
  },
  -- The start of the SHA-256 of a file's first 4,000,000 bytes.
  heads = {
    [2.5] = { orders = "1096275106d0c2eb", lineitem = "e5ad7e3e590c849b", partsupp = "4a6923fa46ecf622" },
    [29999] = { orders = "fd53648adba07a7d", lineitem = "33c89b15fe6369ce", partsupp = "404924118650edbd" },
    [30000] = { orders = "72bcfed7e740f8ae", lineitem = "f37c195c96076fca", partsupp = "d957eaed68663fe6" },
    [100000] = { orders = "fd642846b5920c7f", lineitem = "8bbec6a34a751c6c", partsupp = "de2ac2558e203923" },
  },
}
